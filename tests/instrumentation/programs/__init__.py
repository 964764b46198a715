"""Small traced services: a module for each library, and a function for each thing that a service does."""
