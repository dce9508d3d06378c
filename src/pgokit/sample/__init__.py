"""Sample profiles (AutoFDO and CSSPGO): their model, formats and transforms."""
