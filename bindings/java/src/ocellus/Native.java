package ocellus;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.logging.Logger;

/**
 * The functions of native.c. Text crosses as UTF-8, because JNI's strings are not quite that, and a
 * model's names may hold any bytes. Each buffer is direct, and is used whole.
 */
final class Native {
    /** Android sends it to logcat, with this tag. */
    static final Logger LOG = Logger.getLogger("ocellus");

    static {
        System.loadLibrary("ocellus-jni");
    }

    private Native() {}

    static byte[] encode(String text) {
        if (text != null && text.indexOf(0) >= 0)
            throw new IllegalArgumentException("a name has a null character");
        return text == null ? null : (text + '\0').getBytes(StandardCharsets.UTF_8);
    }

    static String decode(byte[] text) {
        return text == null ? null : new String(text, StandardCharsets.UTF_8);
    }

    /** The bytes from the position to the limit, copied only if they are on Java's heap. */
    static ByteBuffer direct(ByteBuffer bytes) {
        if (bytes.isDirect())
            return bytes.slice();
        return ByteBuffer.allocateDirect(bytes.remaining()).put(bytes.duplicate());
    }

    static long checkOpen(long handle) {
        if (handle == 0)
            throw new IllegalStateException("it has been closed");
        return handle;
    }

    static native byte[] deviceKind(int index);

    static native long openDevice(byte[] name, byte[] cacheFolder, boolean inCurrentContext);

    static native void closeDevice(long device);

    /** The name, the GPU, the API and the driver. */
    static native byte[][] describeDevice(long device);

    /** The name, the meaning and the remedy; null past the last probe. */
    static native byte[][] describeProbe(int index);

    static native void runProbe(long device, int index);

    /** With a width of 0 the first input takes tensors. */
    static native long createPlan(long device, ByteBuffer model, int width, int height,
                                  float[] meanAndStd);

    static native void destroyPlan(long plan);

    static native byte[] notice(long plan);

    /** Null past the last one. */
    static native Tensor tensor(long plan, boolean isOutput, int index);

    static native void bindInput(long plan, int index, ByteBuffer data, int rowStride);

    static native void run(long plan);

    /** With a transform the input is an external texture. */
    static native void runOnTextures(long plan, int input, float[] transform, int output,
                                     int outputWidth, int outputHeight);
}
