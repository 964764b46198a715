"""The stored evidence, resolved into things and their dependencies.

A thing is what people mean by one name. Several stored nodes may stand for it, and these are its members.
"""
