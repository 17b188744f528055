"""Each kind of data turns a user's files into samples."""
