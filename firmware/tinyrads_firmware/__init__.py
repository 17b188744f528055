"""Hand-written C: the portable firmware core, the camera front end and the ports."""
