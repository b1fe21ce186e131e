//! Every expression of a statement, wherever it stands.

use super::{
    Action, After, Aggregate, Assignment, Body, Boundary, Change, Context, Expr, Filter, Guard, Insert, Merge, Origin,
    OutputRate, OutputTrigger, Partitioning, PatternNode, Period, Projection, RowPattern, Select, SortKey, Source,
    Statement, Timer, When, Window,
};

impl Statement {
    /// Those that are no operand of another. A monitor has none.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut found = Found::default();
        for subquery in &self.subqueries {
            found.source(&subquery.source).add(&subquery.condition).projection(&subquery.projection);
        }
        match &self.body {
            Body::Declaration | Body::Table(_) | Body::Monitor(_) => &mut found,
            Body::Select(select) => found.select(select),
            Body::Variable { initial, .. } => found.add([initial]),
            Body::Window(named) => found.window(&named.window).add(&named.initial),
            Body::View(view) => found.each(&view.query, Found::select),
            Body::Index(index) => found.add(&index.keys),
            Body::Context(context) => found.context(context),
            Body::On { trigger, action } => found.each(trigger.as_deref(), Found::source).action(action),
            Body::Rewrite { condition, assignments, .. } => found.add(condition).assignments(assignments),
        };
        found.0
    }
}

#[derive(Default)]
struct Found<'a>(Vec<&'a Expr>);

impl<'a> Found<'a> {
    fn add(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> &mut Self {
        self.0.extend(expressions);
        self
    }

    fn each<T: 'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a T>,
        visit: for<'s> fn(&'s mut Self, &'a T) -> &'s mut Self,
    ) -> &mut Self {
        parts.into_iter().fold(self, visit)
    }

    fn period(&mut self, period: &'a Period) -> &mut Self {
        self.add(&period.months).add([&period.ticks])
    }

    fn order(&mut self, keys: &'a [SortKey]) -> &mut Self {
        self.add(keys.iter().map(|sort| &sort.key))
    }

    fn assignments(&mut self, assignments: &'a [Assignment]) -> &mut Self {
        self.add(assignments.iter().map(|assignment| &assignment.value))
    }

    fn insert(&mut self, insert: &'a Insert) -> &mut Self {
        self.add(&insert.precedence)
    }

    fn filter(&mut self, filter: &'a Filter) -> &mut Self {
        self.add(&filter.condition).add(&filter.contained)
    }

    fn select(&mut self, select: &'a Select) -> &mut Self {
        self.each(&select.sources, Self::source);
        self.add(select.join.iter().flat_map(|join| &join.steps).flat_map(|(_, condition)| condition));
        self.add(&select.condition).projection(&select.projection);
        self.each(&select.rate, Self::rate).each(&select.insert, Self::insert)
    }

    fn source(&mut self, source: &'a Source) -> &mut Self {
        match &source.origin {
            Origin::Stream(filter) => self.filter(filter),
            Origin::Pattern(pattern) => self.pattern(&pattern.root),
            Origin::Store { condition, contained, .. } => self.add(condition).add(contained),
        };
        self.each(&source.window, Self::window).each(source.recognize.as_deref(), Self::row_pattern)
    }

    fn projection(&mut self, projection: &'a Projection) -> &mut Self {
        let Projection { result, aggregates, grouping, having, order, limit, per_row: _, distinct: _ } = projection;
        if let Some(grouping) = grouping {
            self.add(&grouping.keys).add(grouping.reclaim.iter().flat_map(|(age, often)| [age, often]));
        }
        if let Some(limit) = limit {
            self.add([&limit.count]).add(&limit.offset);
        }
        self.add([result]).each(aggregates, Self::aggregate).add(having).order(order)
    }

    fn aggregate(&mut self, aggregate: &'a Aggregate) -> &mut Self {
        let Aggregate { arguments, filter, local_keys, inner, function: _, distinct: _ } = aggregate;
        self.add(arguments).add(filter).add(local_keys.iter().flatten()).each(inner, Self::aggregate)
    }

    fn rate(&mut self, rate: &'a OutputRate) -> &mut Self {
        if let Some(After::Period(period)) = &rate.after {
            self.period(period);
        }
        match &rate.trigger {
            Some(OutputTrigger::Events(expr) | OutputTrigger::Schedule(expr)) => self.add([expr]),
            Some(OutputTrigger::Period(period)) => self.period(period),
            Some(OutputTrigger::When(when)) => self.when(when),
            None => self,
        };
        self.each(&rate.at_termination, Self::when)
    }

    fn when(&mut self, when: &'a When) -> &mut Self {
        self.add([&when.condition]).assignments(&when.then)
    }

    fn window(&mut self, window: &'a Window) -> &mut Self {
        use Window::*;
        match window {
            KeepAll => self,
            Length(size) | LengthBatch(size) | FirstLength(size) => self.add([size]),
            Time(period) | TimeAccumulate(period) | FirstTime(period) => self.period(period),
            TimeBatch { period, size, reference, options: _ } => self.period(period).add(size).add(reference),
            ExternallyTimed { timestamp, period } => self.add([timestamp]).period(period),
            ExternallyTimedBatch { timestamp, period, reference } => {
                self.add([timestamp]).period(period).add(reference)
            }
            Unique(keys) | FirstUnique(keys) => self.add(keys),
            Declared(_, super::WindowArguments { values, periods, order }) => {
                self.add(values).each(periods, Self::period).order(order)
            }
            Rank { unique, size, order } => self.add(unique).add([size]).order(order),
            Expression { holds: test, aggregates } | ExpressionBatch { releases: test, aggregates, .. } => {
                self.add([test]).each(aggregates, Self::aggregate)
            }
            Grouped { keys, each: inner, reclaim: _ } | Newest { keys, over: inner } => self.add(keys).window(inner),
            Periodic { over, every: _ } => self.window(over),
            Intersection(windows) | Union(windows) => self.each(windows, Self::window),
            Derived { over, counts, aggregates, row } => {
                self.each(over.as_deref(), Self::window).add(counts).each(aggregates, Self::aggregate).add([row])
            }
        }
    }

    fn pattern(&mut self, node: &'a PatternNode) -> &mut Self {
        match node {
            PatternNode::Event { filter, .. } => self.filter(filter),
            PatternNode::Template(template) => self.filter(&template.filter).add(&template.likeness),
            PatternNode::Timer(Timer::Interval(period) | Timer::Rounded(period, _)) => self.period(period),
            PatternNode::Timer(Timer::At(schedule)) => self.add([schedule]),
            PatternNode::Timer(Timer::Schedule { start, period, repetitions }) => {
                self.add(start).each(period, Self::period).add([repetitions])
            }
            PatternNode::EveryDistinct { keys, expiry, .. } => self.add(keys).each(expiry, Self::period),
            PatternNode::FollowedBy { limits, .. } => self.add(limits.iter().flatten()),
            PatternNode::Repeat { low, high, .. } => self.add(low).add(high),
            PatternNode::Guarded(_, Guard::Within { period, most }) => self.period(period).add(most),
            PatternNode::Guarded(_, Guard::While(condition)) => self.add([condition]),
            PatternNode::Every(_) | PatternNode::And(_) | PatternNode::Or(_) | PatternNode::Not(_) => self,
            PatternNode::Choice { .. } | PatternNode::Prepared { .. } => self,
        };
        self.each(node.operands(), Self::pattern)
    }

    fn row_pattern(&mut self, pattern: &'a RowPattern) -> &mut Self {
        self.add(&pattern.partition).add(pattern.variables.iter().flat_map(|variable| &variable.condition));
        self.add([&pattern.measures]).each(&pattern.interval, Self::period)
    }

    fn context(&mut self, context: &'a Context) -> &mut Self {
        for level in &context.levels {
            match &level.partitioning {
                Partitioning::Keyed { sources, openers, end, preallocated: _ } => {
                    sources.iter().chain(openers).for_each(|source| _ = self.filter(&source.filter).add(&source.keys));
                    self.each(end, Self::boundary)
                }
                Partitioning::Categories { categories, .. } => self.add(categories.iter().map(|(_, test)| test)),
                Partitioning::Spans { start, end, distinct, .. } => {
                    self.each(start.iter().chain(end), Self::boundary).add(distinct)
                }
            };
        }
        self
    }

    fn boundary(&mut self, boundary: &'a Boundary) -> &mut Self {
        match boundary {
            Boundary::Event { filter, .. } => self.filter(filter),
            Boundary::Pattern { pattern, .. } => self.pattern(&pattern.root),
            Boundary::After(period) => self.period(period),
            Boundary::Schedule(schedules) => self.add(schedules),
        }
    }

    fn action(&mut self, action: &'a Action) -> &mut Self {
        match action {
            Action::Set(assignments) => self.assignments(assignments),
            Action::Split { branches, .. } => self.each(branches, |found, branch| {
                found.add(&branch.contained).add(&branch.condition).add([&branch.row]).insert(&branch.insert)
            }),
            Action::Select { condition, projection, insert, .. } => {
                self.add(condition).projection(projection).each(insert, Self::insert)
            }
            Action::Merge(merge) => self.merge(merge),
        }
    }

    fn merge(&mut self, merge: &'a Merge) -> &mut Self {
        for clause in merge.matched.iter().chain(&merge.unmatched) {
            self.add(&clause.condition);
            for (condition, change) in &clause.changes {
                match change {
                    Change::Insert { row, insert } => self.add(condition).add([row]).insert(insert),
                    Change::Update(assignments) => self.add(condition).assignments(assignments),
                    Change::Delete => self.add(condition),
                };
            }
        }
        self.add(&merge.condition)
    }
}

impl PatternNode {
    /// The nodes directly under it.
    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Event { .. } | Self::Timer(_) | Self::Template(_) => Vec::new(),
            Self::Every(body) | Self::Not(body) | Self::Guarded(body, _) => vec![body],
            Self::EveryDistinct { body, .. } | Self::Prepared { body, .. } => vec![body],
            Self::Repeat { body, until, .. } => [&**body].into_iter().chain(until.as_deref()).collect(),
            Self::FollowedBy { steps: parts, .. } | Self::And(parts) | Self::Or(parts) | Self::Choice { parts, .. } => {
                parts.iter().collect()
            }
        }
    }
}
