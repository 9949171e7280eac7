package ocellus.app;

import android.Manifest;
import android.app.Activity;
import android.content.pm.PackageManager;
import android.opengl.GLSurfaceView;
import android.os.Bundle;
import android.util.Log;
import android.widget.LinearLayout;
import android.widget.ScrollView;
import android.widget.TextView;
import ocellus.Doctor;

/** The segmented camera above, and doctor's report below. */
public final class MainActivity extends Activity {
    private GLSurfaceView view;
    private CameraRenderer renderer;
    private TextView report;

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        report = new TextView(this);
        report.setTextIsSelectable(true);
        ScrollView scroller = new ScrollView(this);
        scroller.addView(report);
        view = new GLSurfaceView(this);
        view.setEGLContextClientVersion(3);
        renderer = new CameraRenderer(this, this::show);
        view.setRenderer(renderer);

        LinearLayout page = new LinearLayout(this);
        page.setOrientation(LinearLayout.VERTICAL);
        page.addView(view,
                     new LinearLayout.LayoutParams(LinearLayout.LayoutParams.MATCH_PARENT, 0, 2));
        page.addView(scroller,
                     new LinearLayout.LayoutParams(LinearLayout.LayoutParams.MATCH_PARENT, 0, 1));
        setContentView(page);

        new Thread(() -> Doctor.examineAll(this::show)).start();
        if (checkSelfPermission(Manifest.permission.CAMERA) != PackageManager.PERMISSION_GRANTED)
            requestPermissions(new String[] {Manifest.permission.CAMERA}, 0);
    }

    private void show(String line) {
        Log.i("ocellus", line);
        runOnUiThread(() -> report.append(line + "\n"));
    }

    @Override
    protected void onResume() {
        super.onResume();
        view.onResume();
    }

    @Override
    protected void onPause() {
        view.queueEvent(renderer::close);
        view.onPause();
        super.onPause();
    }
}
