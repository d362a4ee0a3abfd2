"""Mends a query that breaks a convention, where there is just one way to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import sqlglot
from sqlglot import exp

from honed.core.guard import Convention
from honed.guards.facts import Schema
from honed.sql.keys import connected, families, strays
from honed.sql.query import Query, conjuncts

# A query that lacks more tables than this is better written anew.
MAX_TABLES_ADDED = 3
Link = tuple[str, str]


def cured(sql: str, broken: Convention, keys: Sequence[Convention], schema: Schema) -> str | None:
    """None in any doubt. `keys` are all those that the playbook enforces."""
    if not (query := _rewritable(sql, schema)):
        return None
    if broken.kind == "key":
        done = _may_rejoin(query, keys, schema) and (_rekey(query, keys) or _rejoin(query, keys))
    else:
        done = _scale(query, broken) if broken.kind == "scale" else _filter(query, broken, keys)
    return query.statements[0].tree.sql(query.dialect) if done else None


def _rewritable(sql: str, schema: Schema) -> Query | None:
    """One SELECT that code can write out again with the same meaning."""
    try:
        query = Query(sql, schema)
    except ValueError:
        return None
    if [own.kind for own in query.statements] != ["select"]:
        return None
    tree = query.statements[0].tree
    # Where the dialect is a guess, writing it out may translate it.
    ours, theirs = (
        set(re.findall(r"\w+", text.lower())) for text in (tree.sql(query.dialect), sql)
    )
    is_translated = not schema.dialect and ours - theirs - {"as"}
    return None if is_translated or tree.find(exp.Placeholder) else query


def _filter(query: Query, convention: Convention, keys: Sequence[Convention]) -> bool:
    own_keys = [{key.column} for key in keys if key.table == convention.table]
    lacking = [
        read
        for read in query.reads
        if read.table == convention.table and convention.column not in read.columns
        if not (read.joined and read.columns in own_keys)
    ]
    if convention.kind == "term":
        # Of several uses of the table, only the question can tell which the term is about.
        own = [read for read in query.reads if read.table == convention.table]
        lacking = own if len(own) == 1 and convention.column not in own[0].columns else []
    for read in lacking:
        joins, place = read.scope.args.get("joins") or (), read.node.parent
        if any(join.side in ("RIGHT", "FULL") for join in joins):
            return False
        condition = sqlglot.condition(convention.value[0], query.dialect)
        name = read.node.args["alias"].this if read.node.alias else read.node.this
        for column in (column for column in condition.find_all(exp.Column) if column.table):
            column.set("table", name.copy() if joins else None)
        if not (isinstance(place, exp.Join) and place.side):
            where = read.scope.args.get("where")
            read.scope.set("where", exp.Where(this=_and(where and where.this, condition)))
        elif place.args.get("on"):  # In WHERE, it would drop the rows that have no match.
            place.set("on", _and(place.args["on"], condition))
        else:
            return False
    return bool(lacking)


def _and(*conditions: exp.Expr | None) -> exp.Expr:
    """With brackets only where they are needed."""
    own = (exp.paren(c) if isinstance(c, exp.Or) else c for c in conditions if c)
    return exp.and_(*own, wrap=False)


def _scale(query: Query, convention: Convention) -> bool:
    column, factor = f"{convention.table}.{convention.column}", Fraction(convention.value[0])
    cuts = [v.truncation for v in query.values if v.column == column and v.truncation]
    for division in cuts:
        division.set("expression", exp.Literal.number(float(division.right.name)))
    own = [value for value in query.values if value.column == column and value.scale == 1]
    outputs = {id(value.node): value.node for value in own}
    # In a sum of two columns, the other may have another unit.
    if sum(id(value.node) in outputs for value in query.values) > len(own):
        return False
    bare = list(outputs.values())
    # A clause that names the output by its alias may compare it in either unit.
    if any(output.alias and _is_compared(output) for output in bare):
        return False
    for output in bare:
        node = output.unalias()
        node = node.this if isinstance(node, exp.Round) else node
        if node.find(exp.Round, exp.Cast):
            return False
        whole = exp.paren(node) if isinstance(node, exp.Binary) else node.copy()
        scaled = f"{whole.sql(query.dialect)} {scaling(factor)}"
        node.replace(sqlglot.parse_one(scaled, query.dialect))
    return bool(bare or cuts)


def scaling(factor: Fraction) -> str:
    """As SQL. With a point, since whole numbers divide to a whole number."""
    return f"/ {float(1 / factor)!r}" if factor < 1 else f"* {float(factor)!r}"


def _is_compared(output: exp.Expr) -> bool:
    select = output.parent_select
    clauses = [select.args.get(name) for name in ("where", "having")] if select else []
    named = (c.name.lower() for clause in clauses if clause for c in clause.find_all(exp.Column))
    return output.alias.lower() in named


def _may_rejoin(query: Query, keys: Sequence[Convention], schema: Schema) -> bool:
    """Not if one of its joins may follow a key that is not known."""
    loose = strays(keys, schema.tables)
    return not any({join.left, join.right} & loose for join in query.joins)


def _rekey(query: Query, keys: Sequence[Convention]) -> bool:
    """In `a IN (SELECT b FROM t)`, selects the only column of `t` that `a` is joined to."""
    links = [link for one, other in _links(keys) for link in ((one, other), (other, one))]
    for join in query.joins:
        table = _split(join.right)[0]
        fitting = [b for a, b in links if a == join.left and _split(b)[0] == table]
        if isinstance(join.node, exp.In) and len(fitting) == 1 and fitting != [join.right]:
            join.node.args["query"].selects[0].replace(exp.column(_split(fitting[0])[2]))
            return True
    return False


def _links(keys: Sequence[Convention]) -> list[Link]:
    return [(column, f"{key.table}.{key.column}") for key in keys for column in key.value]


def _rejoin(query: Query, keys: Sequence[Convention]) -> bool:
    """Joins the query's tables anew, along the only shortest path that keeps its right joins."""
    select, names = query.statements[0].tree, {read.table: read.node for read in query.reads}
    if not (isinstance(select, exp.Select) and _is_flat(select) and len(names) == len(query.reads)):
        return False
    query.qualify()  # A new table may have a column of the same name.
    groups = families(keys)
    right = [(j.left, j.right) for j in query.joins if any({j.left, j.right} <= f for f in groups)]
    keyed = {column.partition(".")[2] for family in groups for column in family}
    conditions, joins = conjuncts(select), {id(join.node): join for join in query.joins}
    doubtful = (
        id(join.node) not in map(id, conditions)
        or not {join.left.partition(".")[2], join.right.partition(".")[2]} & keyed
        for join in query.joins
    )
    if any(doubtful) or len(trees := _shortest(set(names), right, _links(keys))) != 1:
        return False
    kept = [condition for condition in conditions if id(condition) not in joins]
    select.set("joins", None)
    select.set("where", exp.Where(this=_and(*kept)) if kept else None)
    for table, link in _in_order(query.reads[0].table, trees[0]):
        node = names.setdefault(table, exp.table_(table))
        ends = (exp.column(c, names[t].alias_or_name) for t, _, c in map(_split, link))
        select.join(node.copy(), on=next(ends).eq(next(ends)), copy=False)
    return True


def _is_flat(select: exp.Select) -> bool:
    """One SELECT of inner joins, whose outputs don't depend on which tables it has."""
    joins = select.args.get("joins") or ()
    odd = (j.side or j.method or j.args.get("using") or j.kind not in ("", "INNER") for j in joins)
    starred = any(isinstance(output, exp.Star) for output in select.selects)
    return len(list(select.find_all(exp.Select))) == 1 and not (any(odd) or starred)


def _shortest(tables: set[str], right: list[Link], links: list[Link]) -> list[list[Link]]:
    """Up to two of the smallest sets of links that connect the tables."""
    groups = len(_groups(tables, right))
    others = sorted({table for link in links for table in _ends(link)} - tables)
    for count in range(MAX_TABLES_ADDED + 1):
        found = []
        for added in combinations(others, count):
            within = tables | set(added)
            usable = [link for link in links if _ends(link) <= within]
            if len(_groups(within, right + usable)) > 1:
                continue
            for chosen in combinations(usable, groups + count - 1):
                if len(_groups(within, [*right, *chosen])) == 1:
                    found.append([*right, *chosen])
                    if len(found) > 1:
                        return found
        if found:
            return [links for links in found if len(links) == len(tables) + count - 1]
    return []


def _groups(tables: set[str], links: Sequence[Link]) -> set[frozenset[str]]:
    """The sets of tables that the links connect."""
    return connected([*([table] for table in tables), *map(_ends, links)])


def _in_order(first: str, links: list[Link]) -> Iterator[tuple[str, Link]]:
    """Each further table, with its link to one that came before."""
    by_table, reached = defaultdict(list), [first]
    for link in links:
        for table in _ends(link):
            by_table[table].append(link)
    for table in reached:
        for link in by_table[table]:
            for new in _ends(link) - set(reached):
                reached.append(new)
                yield new, link


def _ends(link: Link) -> set[str]:
    return {_split(column)[0] for column in link}


def _split(column: str) -> tuple[str, str, str]:
    return column.partition(".")
