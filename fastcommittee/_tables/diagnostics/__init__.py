"""Warnings of rows and columns that are not what they seem."""
