//! `create context`.

use super::{Parsed, Parser};
use crate::ast::{Body, Boundary, Filter, Name, Partitioning};

impl Parser<'_> {
    /// After `create context`.
    pub(super) fn create_context(&mut self) -> Parsed<Body> {
        let name = self.declared_name()?;
        self.eat("as");
        if !self.at("context") {
            return Ok(Body::Context { levels: vec![(name.clone(), self.partitioning()?)], name });
        }
        let levels = self.separated(",", |parser| {
            parser.expect("context")?;
            let level = parser.name()?;
            parser.eat("as");
            Ok((level, parser.partitioning()?))
        })?;
        Ok(Body::Context { name, levels })
    }

    fn partitioning(&mut self) -> Parsed<Partitioning> {
        if self.eat("start") {
            let at_once = self.eat_all(&["@", "now"]);
            let start = if at_once { None } else { Some(self.boundary()?) };
            let end = self.after("end", Self::boundary)?;
            Ok(Partitioning::Spans { at_once, start, end, overlapping: false, distinct: Vec::new() })
        } else if self.eat_by("initiated") {
            let distinct =
                self.after("distinct", |parser| parser.within("(", ")", |parser| parser.separated(",", Self::expr)))?;
            let at_once = self.eat_all(&["@", "now", "and"]);
            let (start, end) = (Some(self.boundary()?), self.termination()?);
            Ok(Partitioning::Spans { at_once, start, end, overlapping: true, distinct: distinct.unwrap_or_default() })
        } else if self.eat_by("partition") {
            self.keyed()
        } else if self.eat_by("coalesce") {
            let sources = self.items(|parser| Ok((parser.path()?, parser.source_filter()?)))?;
            self.expect("granularity")?;
            Ok(Partitioning::Hashed { sources, granularity: self.path()?, preallocate: self.eat("preallocate") })
        } else if self.at("group") {
            let categories = self.items(|parser| {
                let condition = parser.within("group", "as", |parser| {
                    parser.eat("by");
                    parser.expr()
                })?;
                Ok((condition, parser.name()?))
            })?;
            Ok(Partitioning::Categories { categories, filter: self.source_filter()? })
        } else {
            Err(self.expected("`partition`, `coalesce`, `group`, `start` or `initiated`"))
        }
    }

    fn eat_by(&mut self, keyword: &str) -> bool {
        self.eat_all(&[keyword, "by"]) || self.eat(keyword)
    }

    /// Items between commas, up to the comma that starts the next level of a nested context.
    fn items<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.sees(1, "context") && self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn source_filter(&mut self) -> Parsed<Filter> {
        self.expect("from")?;
        self.filter()
    }

    fn aliased_filter(&mut self) -> Parsed<(Filter, Option<Name>)> {
        Ok((self.filter()?, self.alias()?))
    }

    fn keyed(&mut self) -> Parsed<Partitioning> {
        let sources = self.items(|parser| {
            let mut keys = vec![parser.path()?];
            while parser.eat("and") || parser.eat(",") {
                keys.push(parser.path()?);
            }
            Ok((keys, parser.source_filter()?, parser.alias()?))
        })?;
        let openers = if self.eat_by("initiated") { self.items(Self::aliased_filter)? } else { Vec::new() };
        Ok(Partitioning::Keyed { sources, openers, end: self.termination()? })
    }

    fn termination(&mut self) -> Parsed<Option<Boundary>> {
        if self.eat_by("terminated") { self.boundary().map(Some) } else { Ok(None) }
    }

    fn boundary(&mut self) -> Parsed<Boundary> {
        if self.eat("after") {
            self.period().map(Boundary::After)
        } else if self.at("(") {
            self.items(Self::crontab).map(Boundary::Schedule)
        } else if self.at_pattern() {
            self.advance();
            let pattern = self.within("[", "]", Self::pattern)?;
            Ok(Boundary::Pattern { pattern, inclusive: self.eat_all(&["@", "inclusive"]), alias: self.alias()? })
        } else {
            self.aliased_filter().map(|(filter, alias)| Boundary::Event(filter, alias))
        }
    }
}
