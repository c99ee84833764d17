"""Reads an HTML report."""

from collections import defaultdict
from html.parser import HTMLParser


class Page(HTMLParser):
    """A page as a parser that shares nothing with its writer reads it."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.section, self.texts = [], "", defaultdict(list)
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "section":
            self.section = dict(attrs)["id"]

    def handle_data(self, data):
        self.texts[self.section].append(data)

    def text(self, section=None):
        sections = [self.texts[section]] if section else self.texts.values()
        return " ".join(" ".join(" ".join(texts) for texts in sections).split())

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)
