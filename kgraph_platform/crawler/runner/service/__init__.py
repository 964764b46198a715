"""The parser service: gRPC in front, supervised worker processes behind."""
