package ocellus;

import java.util.function.Consumer;

/**
 * Tests drivers as `ocellus doctor` does, but in this process, which a faulty driver may crash.
 * Each probe is logged at the level FINE before it runs.
 */
public final class Doctor {
    private Doctor() {}

    /** Gives the report on every kind of device a line at a time. True if none has a fault. */
    public static boolean examineAll(Consumer<String> report) {
        boolean ok = true;
        for (int i = 0; Native.deviceKind(i) != null; i++) {
            String name = Native.decode(Native.deviceKind(i));
            try (Device device = Device.open(name, "")) {
                ok &= examine(device, report);
            } catch (OcellusException e) {
                boolean isMissing = e.status == OcellusException.Status.NO_DEVICE;
                report.accept(name + (isMissing ? ": missing" : ": BROKEN"));
                report.accept("  " + e.getMessage());
                ok &= isMissing;
            }
        }
        return ok;
    }

    public static boolean examine(Device device, Consumer<String> report) {
        report.accept(device.toString());
        int count = 0;
        int passed = 0;
        for (byte[][] probe; (probe = Native.describeProbe(count)) != null; count++) {
            Native.LOG.fine("probing " + Native.decode(probe[0]));
            try {
                synchronized (device) {
                    Native.runProbe(device.handle(), count);
                }
                passed++;
            } catch (OcellusException e) {
                report.accept("  FAILED " + Native.decode(probe[0]));
                report.accept("    " + Native.decode(probe[1]));
                report.accept("    Seen: " + e.getMessage());
                report.accept("    What Ocellus does: " + Native.decode(probe[2]));
            }
        }
        report.accept("  " + passed + " of " + count + " probes and operator cases pass");
        return passed == count;
    }
}
