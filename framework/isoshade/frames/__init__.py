"""What windows, clips and scenes share: a frame, and the streams that draw many of them."""
