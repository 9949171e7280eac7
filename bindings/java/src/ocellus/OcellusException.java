package ocellus;

/** Whatever Ocellus refuses or fails to do. The message names the cause. */
public final class OcellusException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** In the order of oc_status. */
    public enum Status {
        OK,
        WRONG_RESULT,
        INVALID,
        UNSUPPORTED,
        NO_DEVICE,
        DEVICE_FAILED,
        OUT_OF_MEMORY,
    }

    public final Status status;

    OcellusException(int status, byte[] message) {
        super(Native.decode(message));
        this.status = Status.values()[status];
    }
}
