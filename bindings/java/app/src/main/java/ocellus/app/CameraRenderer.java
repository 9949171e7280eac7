package ocellus.app;

import static android.opengl.GLES11Ext.GL_TEXTURE_EXTERNAL_OES;
import static android.opengl.GLES30.*;

import android.content.Context;
import android.graphics.SurfaceTexture;
import android.hardware.Camera;
import android.opengl.GLSurfaceView;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;
import javax.microedition.khronos.egl.EGLConfig;
import javax.microedition.khronos.opengles.GL10;
import ocellus.Device;
import ocellus.Network;
import ocellus.Photo;

/** Hands the camera's texture to the network, and draws its mask. All runs on the GL thread. */
@SuppressWarnings("deprecation") // the old camera API takes a tenth of the code
final class CameraRenderer implements GLSurfaceView.Renderer {
    private static final int SIDE = 256; // of the model's input and mask

    private final Context context;
    private final Consumer<String> report;
    private final int[] textures = new int[2]; // the camera's, and the mask
    private final float[] transform = new float[16];
    private int program;
    private Network network;
    private SurfaceTexture frames;
    private Camera camera;

    CameraRenderer(Context context, Consumer<String> report) {
        this.context = context;
        this.report = report;
    }

    private byte[] asset(String name) throws IOException {
        try (DataInputStream in = new DataInputStream(context.getAssets().open(name))) {
            byte[] bytes = new byte[in.available()];
            in.readFully(bytes);
            return bytes;
        }
    }

    private void addShader(int kind, String name) throws IOException {
        int shader = glCreateShader(kind);
        glShaderSource(shader, new String(asset(name), StandardCharsets.UTF_8));
        glCompileShader(shader);
        glAttachShader(program, shader);
    }

    @Override
    public void onSurfaceCreated(GL10 unused, EGLConfig config) {
        try (Device device = Device.openInCurrentContext(context.getCodeCacheDir().getPath())) {
            program = glCreateProgram();
            addShader(GL_VERTEX_SHADER, "overlay.vert");
            addShader(GL_FRAGMENT_SHADER, "overlay.frag");
            glLinkProgram(program);
            glUseProgram(program);
            glUniform1i(glGetUniformLocation(program, "mask"), 1);

            glGenTextures(2, textures, 0);
            glActiveTexture(GL_TEXTURE1);
            glBindTexture(GL_TEXTURE_2D, textures[1]);
            glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
            glActiveTexture(GL_TEXTURE0);
            glBindTexture(GL_TEXTURE_EXTERNAL_OES, textures[0]);
            frames = new SurfaceTexture(textures[0]);

            Photo photo = new Photo(SIDE, SIDE, new float[3], new float[] {255, 255, 255});
            network =
                new Network(device, ByteBuffer.wrap(asset("selfie_segmentation.tflite")), photo);
            camera = Camera.open(0);
            camera.setDisplayOrientation(90);
            camera.setPreviewTexture(frames);
            camera.startPreview();
        } catch (IOException | RuntimeException e) {
            report.accept(e.toString());
            close();
        }
    }

    @Override
    public void onSurfaceChanged(GL10 unused, int width, int height) {
        glViewport(0, 0, width, height);
    }

    @Override
    public void onDrawFrame(GL10 unused) {
        if (network == null)
            return;
        frames.updateTexImage();
        if (frames.getTimestamp() == 0)
            return;
        frames.getTransformMatrix(transform);
        network.runOnExternalTexture(textures[0], transform, textures[1], SIDE, SIDE);
        glUniformMatrix4fv(glGetUniformLocation(program, "transform"), 1, false, transform, 0);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }

    void close() {
        if (camera != null)
            camera.release();
        if (frames != null)
            frames.release();
        if (network != null)
            network.close();
        camera = null;
        frames = null;
        network = null;
    }
}
