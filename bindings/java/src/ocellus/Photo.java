package ocellus;

/** The RGBA pictures that a network's first input takes. They are resized on the device. */
public final class Photo {
    final int width;
    final int height;
    final float[] meanAndStd;

    /** Normalised as the model's metadata says. */
    public Photo(int width, int height) {
        this(width, height, new float[3], new float[3]);
    }

    /** Each channel becomes (value - mean) / std, with values from 0 to 255. */
    public Photo(int width, int height, float[] mean, float[] std) {
        if (width < 1 || height < 1 || mean.length != 3 || std.length != 3)
            throw new IllegalArgumentException("a photo needs a size, and three means and stds");
        this.width = width;
        this.height = height;
        meanAndStd = new float[] {mean[0], mean[1], mean[2], std[0], std[1], std[2]};
    }
}
