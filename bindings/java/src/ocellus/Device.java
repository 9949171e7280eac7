package ocellus;

/**
 * A GPU through one API, or the CPU. It may be closed before the networks that use it.
 *
 * <p>Programs and the verdicts of checks are kept in `cacheFolder`: "" is nowhere, and null the
 * user's cache folder. Android has none, so pass that of Context.getCodeCacheDir.
 */
public final class Device implements AutoCloseable {
    public final String name;
    public final String gpu;
    public final String api;
    public final String driver;
    private long handle;

    private Device(long handle) {
        this.handle = handle;
        byte[][] facts = Native.describeDevice(handle);
        name = Native.decode(facts[0]);
        gpu = Native.decode(facts[1]);
        api = Native.decode(facts[2]);
        driver = Native.decode(facts[3]);
        Native.LOG.info("opened " + this);
    }

    /** `name` is one such as "vulkan" or "opencl:1", "gpu", or "auto" for that or else the CPU. */
    public static Device open(String name, String cacheFolder) {
        return new Device(
            Native.openDevice(Native.encode(name), Native.encode(cacheFolder), false));
    }

    /** In this thread's OpenGL ES 3 context, which must be current for every later call. */
    public static Device openInCurrentContext(String cacheFolder) {
        return new Device(Native.openDevice(null, Native.encode(cacheFolder), true));
    }

    /** The caller holds this object's lock for as long as it uses the handle. */
    long handle() {
        return Native.checkOpen(handle);
    }

    @Override
    public synchronized void close() {
        Native.closeDevice(handle);
        handle = 0;
    }

    @Override
    public String toString() {
        return name + ": " + gpu + " (" + api + ", " + driver + ")";
    }
}
