"""Classical survival analysis, with the answers of R's survival package."""
