"""From a camera frame to 100 numbers: the reference for the C in `tinyrads_firmware/vision`."""
