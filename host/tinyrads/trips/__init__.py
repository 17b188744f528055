"""GPS trips, filed by driver: which of them did someone else drive?"""
