"""What a committee tells people: its summary, its warnings, and how later rows have drifted."""
