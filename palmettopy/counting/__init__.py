"""Postings to integer co-occurrence counts, by one path for all stores.

A topic's words occupy **slots**, numbered from 0. A slot holds a term or a phrase, and two slots may hold the same one.
There are two algorithms: `counter` counts within topics of up to 1,000 words, and `tiles` counts thousands of words
against each other.
"""
