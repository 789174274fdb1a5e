"""The pictures of `fastcommittee.plot`."""
