"""A table's rows as blocks of text."""

import os
from collections.abc import Iterator
from typing import Any

from w2vfast.corpus.decoding import Block
from w2vfast.corpus.sentences import document_blocks
from w2vfast.corpus.tables.database import Database, opened_database
from w2vfast.corpus.tables.documents import documents_in
from w2vfast.corpus.tables.events import event_blocks
from w2vfast.corpus.tables.files import open_relation
from w2vfast.corpus.tables.relation import Relation
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.settings import Settings


def name_of(tables: list[Any]) -> str:
    if not isinstance(tables[0], str | os.PathLike):
        return "the data frame"
    return str(tables[0]) if len(tables) == 1 else "the tables"


def open_relations(database: Database, tables: list[Any], settings: Settings) -> list[Relation]:
    """Each table is a path, or a data frame. Empty files are left out."""
    relations = [relation for table in tables if (relation := open_relation(database, table, settings))]
    if not relations:
        raise Error(f"there is nothing in {name_of(tables)}: the corpus is empty")
    return relations


def table_blocks(tables: list[Any], settings: Settings, labelled: bool = False) -> Iterator[Block]:
    if settings.table.order_by and not settings.table.group_by:
        raise UsageError(f"{flag('order_by')} needs {flag('group_by')}")
    with opened_database(name_of(tables), settings) as database:
        relations = open_relations(database, tables, settings)
        if settings.table.group_by:
            yield from event_blocks(relations, name_of(tables), settings, labelled)
            return
        for relation in relations:
            yield from document_blocks(documents_in(relation, settings), relation.name, settings.text)
