"""Saving a workspace's figures, showing saved ones, and comparing with them."""
