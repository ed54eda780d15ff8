"""Follows columns through data frames.

Each frame carries a small graph of how its columns were computed, and holds none of the data. When a frame is written,
or SQL reads it, that graph is noted as a query.
"""
