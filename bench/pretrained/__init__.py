"""Pretrained transformers, changing shapes, start-up and exported libraries."""
