"""Records, frames and arrays, taken apart into columns."""
