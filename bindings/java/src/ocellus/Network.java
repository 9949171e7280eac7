package ocellus;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * An ONNX or TFLite model, planned for a device. Calls from several threads take turns. Buffers are
 * read from their position to their limit, and direct ones are not copied.
 */
public final class Network implements AutoCloseable {
    public final List<Tensor> inputs;
    public final List<Tensor> outputs;
    private long plan;
    private ByteBuffer[] bound; // the plan borrows them

    /** With a null `photo` every input takes a tensor. The model's bytes are not kept. */
    public Network(Device device, ByteBuffer model, Photo photo) {
        ByteBuffer bytes = Native.direct(model);
        synchronized (device) {
            plan = photo == null ? Native.createPlan(device.handle(), bytes, 0, 0, null)
                                 : Native.createPlan(device.handle(), bytes, photo.width,
                                                     photo.height, photo.meanAndStd);
        }
        inputs = tensors(false);
        outputs = tensors(true);
        String notice = Native.decode(Native.notice(plan));
        if (notice != null)
            Native.LOG.warning(notice);
    }

    /** Takes each input's elements in this machine's byte order, or a photo's pixels. */
    public List<Tensor> run(ByteBuffer... data) {
        return runWithStride(0, data);
    }

    /** For a photo whose rows are `rowStride` bytes apart, as in a camera's Image. */
    public synchronized List<Tensor> runWithStride(int rowStride, ByteBuffer... data) {
        if (data.length != inputs.size() || rowStride < 0)
            throw new IllegalArgumentException("the model takes " + inputs.size() +
                                               " inputs, and a stride is not negative");
        bound = new ByteBuffer[data.length];
        for (int i = 0; i < data.length; i++) {
            bound[i] = Native.direct(data[i]);
            Native.bindInput(Native.checkOpen(plan), i, bound[i], rowStride);
        }
        Native.run(Native.checkOpen(plan));
        return tensors(true);
    }

    private List<Tensor> tensors(boolean areOutputs) {
        List<Tensor> found = new ArrayList<>();
        for (Tensor next; (next = Native.tensor(plan, areOutputs, found.size())) != null;)
            found.add(next);
        return Collections.unmodifiableList(found);
    }

    /**
     * Starts a run from a GL_TEXTURE_2D of the photo's size into one of the output's, and does not
     * wait. Later GL calls see the result, whose top row is at t = 0 as the photo's is. The model
     * has one input and one output, and the device was opened in the current context.
     */
    public void runOnTexture(int photo, int output, int outputWidth, int outputHeight) {
        submit(photo, null, output, outputWidth, outputHeight);
    }

    /** The same from a SurfaceTexture's texture, with the matrix of its getTransformMatrix. */
    public void runOnExternalTexture(int camera, float[] transform, int output, int outputWidth,
                                     int outputHeight) {
        if (transform.length != 16)
            throw new IllegalArgumentException("a transform has 16 numbers");
        submit(camera, transform, output, outputWidth, outputHeight);
    }

    private synchronized void submit(int input, float[] transform, int output, int width,
                                     int height) {
        if (inputs.size() != 1 || outputs.size() != 1)
            throw new IllegalStateException("textures need a model of one input and one output");
        Native.runOnTextures(Native.checkOpen(plan), input, transform, output, width, height);
    }

    @Override
    public synchronized void close() {
        Native.destroyPlan(plan);
        plan = 0;
    }
}
