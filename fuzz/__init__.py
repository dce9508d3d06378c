"""Feeds damaged copies of the fixtures to every parser, with the kernels built under ASan and UBSan."""
