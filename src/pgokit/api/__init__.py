"""The public functions, which `pgokit` exports."""
