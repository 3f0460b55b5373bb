"""Reading tables, telling what their columns are, auditing and quantifying them."""
