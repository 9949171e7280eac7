// For a test that has the mock of V4L2 linked in.
#pragma once

// The next ioctl finds a new camera, and reads the settings again.
void mock_camera_reset(void);

// If set, it is asked before each ioctl, and with 0 before each poll. Gives an errno, or 0.
extern int (*mock_camera_refusal)(unsigned request);
