"""Networks at the precision bf16."""
