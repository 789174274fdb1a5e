"""What a committee tells people: its summary, and how later rows have drifted."""
