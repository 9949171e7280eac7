package ocellus;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A row-major array. */
public final class Tensor {
    public final String name;
    /** As NumPy spells it, such as "float32". */
    public final String type;
    public final long[] shape;
    /** Its own copy, in this machine's byte order; null where only the shape is described. */
    public final ByteBuffer data;

    Tensor(byte[] name, byte[] type, long[] shape, byte[] data) {
        this.name = Native.decode(name);
        this.type = Native.decode(type);
        this.shape = shape;
        this.data = data == null ? null : ByteBuffer.wrap(data).order(ByteOrder.nativeOrder());
    }
}
