"""How results leave: reports, and tables for other programs."""
