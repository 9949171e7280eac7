import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import ocellus.Device;
import ocellus.Doctor;
import ocellus.Network;
import ocellus.OcellusException;
import ocellus.Photo;
import ocellus.Tensor;

/** test_java.py runs this with a folder of models, or with nothing for doctor's report. */
public final class BindingTest {
    static final int WIDTH = 8;
    static final int HEIGHT = 6;
    static final Photo PHOTO = new Photo(WIDTH, HEIGHT, new float[3], new float[] {255, 255, 255});

    static native boolean makeContext(int version);
    static native int makeTexture(int width, int height, ByteBuffer rgba);
    static native int asExternal(int texture);
    static native void readTexture(int texture, int width, int height, ByteBuffer rgba);

    static void check(boolean holds, Object what) {
        if (!holds)
            throw new AssertionError(what);
    }

    static void refused(Runnable call, String words) {
        try {
            call.run();
        } catch (OcellusException e) {
            check((e.status + " " + e.getMessage()).contains(words), e);
            return;
        } catch (IllegalArgumentException | IllegalStateException e) {
            check(e.getMessage().contains(words), e);
            return;
        }
        throw new AssertionError("not refused: " + words);
    }

    static ByteBuffer floats(float... values) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.nativeOrder());
        bytes.asFloatBuffer().put(values);
        return bytes;
    }

    static int red(int x, int y) {
        return 7 * x + 31 * y;
    }

    static ByteBuffer picture(int stride) {
        ByteBuffer rgba = ByteBuffer.allocateDirect(stride * HEIGHT);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                rgba.put(y * stride + 4 * x, (byte)red(x, y));
        return rgba;
    }

    static void tensors(ByteBuffer model) {
        Device device = Device.open("cpu", "");
        Network network = new Network(device, model, null);
        refused(() -> new Network(device, floats(1, 2), null), "INVALID");
        device.close();
        refused(() -> new Network(device, model, null), "closed");
        refused(() -> Device.open("gles:99", ""), "NO_DEVICE cannot open device gles:99");

        Tensor first = network.run(floats(9, 5, 7).position(4), floats(1, 2)).get(0);
        IntStream.range(0, 2000).parallel().forEach(i -> {
            ByteBuffer result = network.run(floats(i, 0), floats(1, i)).get(0).data;
            check(result.equals(floats(i - 1, -i)), i);
        });
        check(first.data.equals(floats(4, 5)), "a result was overwritten");
        check(first.name.equals("y\uD83D\uDC41") && first.type.equals("float32"), first.name);
        check(Arrays.equals(network.inputs.get(1).shape, new long[] {1, 2}), "shape");
        refused(() -> network.run(floats(1, 2)), "takes 2 inputs");
        refused(() -> network.run(floats(1), floats(1, 2)), "INVALID input \"a\" takes 8 bytes");
        network.close();
        network.close();
        refused(() -> network.run(floats(1, 2), floats(1, 2)), "closed");
    }

    static void checkOnHost(Network network) {
        ByteBuffer mask = network.runWithStride(40, picture(40)).get(0).data;
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            check(Math.round(255 * mask.getFloat()) == 255 - red(i % WIDTH, i / WIDTH), i);
    }

    static void checkTexture(int texture, boolean isUpsideDown) {
        ByteBuffer rgba = ByteBuffer.allocateDirect(4 * WIDTH * HEIGHT);
        readTexture(texture, WIDTH, HEIGHT, rgba);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int y = isUpsideDown ? HEIGHT - 1 - i / WIDTH : i / WIDTH;
            check((rgba.get(4 * i) & 255) == 255 - red(i % WIDTH, y), i);
        }
    }

    /** The model's mask is the inverse of red. */
    static void textures(ByteBuffer model) {
        refused(() -> Device.openInCurrentContext(""), "current");
        check(makeContext(3), "no context");
        try (Device device = Device.openInCurrentContext("");
             Network network = new Network(device, model, PHOTO)) {
            checkOnHost(network);
            int photo = makeTexture(WIDTH, HEIGHT, picture(4 * WIDTH));
            int mask = makeTexture(WIDTH, HEIGHT, picture(4 * WIDTH));
            for (int frame = 0; frame < 5; frame++)
                network.runOnTexture(photo, mask, WIDTH, HEIGHT);
            checkTexture(mask, false);

            int camera = asExternal(photo);
            float[] identity = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
            network.runOnExternalTexture(camera, identity, mask, WIDTH, HEIGHT);
            checkTexture(mask, true);
            float[] asCamerasGive = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1};
            network.runOnExternalTexture(camera, asCamerasGive, mask, WIDTH, HEIGHT);
            checkTexture(mask, false);

            refused(() -> network.runOnTexture(photo, mask, WIDTH + 1, HEIGHT), "INVALID");
            refused(() -> network.run(ByteBuffer.allocate(3 * WIDTH * HEIGHT)), "INVALID");
            network.runOnTexture(photo, mask, WIDTH, HEIGHT);
            checkOnHost(network);
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length == 0)
            System.exit(Doctor.examineAll(System.out::println) ? 0 : 1);
        System.loadLibrary("java_test_gl");
        tensors(ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[0], "difference.onnx"))));
        textures(ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[0], "mask.onnx"))));
    }
}
