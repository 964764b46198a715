"""What repositories declare: connectors fetch files, formats make claims, and `link` makes elements."""
