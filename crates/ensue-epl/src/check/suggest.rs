//! What can be written at a place, in text that need not parse. [`ensue_model::assist`] describes the method.

mod help;

use ensue_model::assist::{PLACEHOLDER, Suggestion, SuggestionKind as Kind, closers};
use ensue_model::{Diverted, Schema, Type, builtin};

use super::scope::{Binding, Meaning, Scope};
use super::{Checker, annotation, schema};
use crate::ast::{self, Name, Step};
use crate::catalogue::Block;
use crate::declaration::{Declaration, Namespace, Object};
use crate::parse::{self, Wanted};
use crate::{Catalog, Parameters, dotted, lexer};

/// The most relevant come first.
pub fn suggest(catalog: &Catalog, deployment: &str, before: &str, after: &str) -> Vec<Suggestion> {
    let Some((wanted, keywords)) = parse::expectations(before) else { return Vec::new() };
    let tokens = lexer::tokens(before);
    let statement = tokens.rsplit(|token| token.text == ";").next().unwrap_or_default();
    let closed = closers(statement.iter().map(|token| token.text));
    let parameters = Parameters::default();
    let check = |ending: &str, then: &mut dyn FnMut(&Checker, &str)| {
        let text = format!("{before}{PLACEHOLDER}{ending}");
        let (module, _, text) = catalog.parse(deployment, &text, parse::lenient_module);
        let mut checker =
            Checker { cursor: Some(before.len()), ..Checker::new(catalog, deployment, &module, &parameters) };
        _ = checker.statements(Vec::new());
        then(&checker, &text);
        checker.suggestions
    };

    let (mut guessed, mut offered) = (Vec::new(), Vec::new());
    let mut scoped = check(after, &mut |checker, text| {
        guessed = checker.guess_fields(before.len());
        offered.extend(wanted.iter().flat_map(|wanted| checker.offer(wanted, text)));
    });
    // After a dot, the parser wants no kind of name in particular.
    let (is_value, is_member) = (wanted.contains(&Wanted::Expression), wanted.is_empty() && keywords.is_empty());
    for ending in [format!("{closed}{after}"), format!("{closed};")] {
        if scoped.is_empty() && (is_value || is_member) {
            scoped = check(&ending, &mut |_, _| {});
        }
    }
    [if scoped.is_empty() && is_value { guessed } else { scoped }, offered, keywords].concat()
}

impl Checker<'_> {
    fn is_at_cursor(&self, name: &Name) -> bool {
        self.cursor == Some(name.span.start)
    }

    /// As the first steps of a path are resolved.
    pub(super) fn suggest_names(&mut self, steps: &[Step], scope: &Scope) {
        let is_here = |step: &Step| step.name().is_some_and(|name| self.is_at_cursor(name));
        match steps {
            [first, ..] if is_here(first) => {
                let rows = scope.bindings().filter(|binding| binding.open && !binding.is_outer);
                self.suggestions.extend(rows.filter_map(Binding::schema).flat_map(fields));
                self.suggestions.extend(scope.bindings().filter_map(|binding| {
                    let ty =
                        if let Meaning::Slot { ty, .. } = binding.meaning { ty.to_string() } else { String::new() };
                    Some(named(Kind::Variable, binding.name.as_ref()?, ty))
                }));
                let parameters = self.instances.last().into_iter().flat_map(|instance| &instance.values);
                self.suggestions.extend(parameters.map(|(name, it)| named(Kind::Variable, &format!("${name}"), it.ty)));
            }
            [Step::Property(class), member, ..] if is_here(member) && builtin::is_class(&class.text) => {
                self.suggestions.extend(builtin::suggest::static_members(&class.text));
            }
            _ => {}
        }
    }

    /// As a later step is.
    pub(super) fn suggest_members(&mut self, step: &Step, owner: Type) {
        if step.name().is_some_and(|name| self.is_at_cursor(name)) {
            self.suggestions.extend(owner.schema().into_iter().flat_map(fields));
            self.suggestions.extend(builtin::suggest::methods(owner));
        }
    }

    /// For a statement too broken to be checked: the fields of the streams that it names.
    fn guess_fields(&self, cursor: usize) -> Vec<Suggestion> {
        let entry = self.module.statements.iter().find(|entry| entry.end > cursor);
        let is_read = |schema: &Schema| entry.is_some_and(|entry| entry.reads.contains(&schema.name));
        self.streams().into_iter().filter(is_read).flat_map(fields).collect()
    }

    fn offer(&self, wanted: &Wanted, text: &str) -> Vec<Suggestion> {
        let declared = |namespace| self.visible(namespace).map(describe);
        let words = |kind, words: &[&str]| Vec::from_iter(words.iter().map(|word| Suggestion::new(kind, word, "")));
        match wanted {
            Wanted::Stream => self.streams().into_iter().map(stream).collect(),
            Wanted::Context => declared(Namespace::Context).collect(),
            Wanted::Type => [words(Kind::Type, &schema::TYPES), self.offer(&Wanted::Stream, text)].concat(),
            Wanted::Window => help::windows(self.catalog).collect(),
            Wanted::Observer => help::suggestions(Kind::Function, help::OBSERVERS).collect(),
            Wanted::Guard => help::suggestions(Kind::Function, help::GUARDS).collect(),
            Wanted::Annotation => words(Kind::Annotation, &[annotation::ACTIVE, annotation::INERT].concat()),
            Wanted::Expression => {
                let hosts = self.catalog.functions.keys().chain(self.catalog.aggregates.keys());
                let mut hosts: Vec<_> = hosts.map(|name| named(Kind::Function, name, "the host's")).collect();
                hosts.sort_by(|left, right| left.label.cmp(&right.label));
                let own = declared(Namespace::Variable).chain(declared(Namespace::Definition)).chain(hosts);
                own.chain(help::suggestions(Kind::Function, help::FUNCTIONS))
                    .chain(builtin::suggest::functions())
                    .collect()
            }
            Wanted::Block => {
                let described = |block: &Block| {
                    Suggestion::new(Kind::Block, &block.name, block.usage()).with_help(&block.description)
                };
                self.all_blocks(text).iter().map(|block| described(block).written_as(dotted(&block.name))).collect()
            }
            Wanted::Argument(name) => {
                let blocks = self.all_blocks(text);
                let slots = blocks.iter().find(|block| block.name == *name).into_iter().flat_map(Block::arguments);
                slots.map(|it| named(Kind::Argument, &it.name, &it.ty).with_help(&it.description)).collect()
            }
        }
    }

    fn all_blocks(&self, text: &str) -> Vec<Block> {
        let own = self.module.statements.iter().filter_map(|entry: &ast::Entry| Block::of(entry, "", text));
        own.chain(self.catalog.catalogue_for(&self.deployment).blocks().into_iter().cloned()).collect()
    }

    /// Of every stream, window, table and view that the module can read.
    pub(super) fn streams(&self) -> Vec<Schema> {
        let declared = self.visible(Namespace::Stream).filter_map(|declaration| declaration.object.schema());
        declared.chain(Diverted::ALL.map(Diverted::schema)).collect()
    }
}

fn named(kind: Kind, name: &str, detail: impl ToString) -> Suggestion {
    Suggestion::new(kind, name, detail).written_as(lexer::quote_name(name))
}

fn fields(schema: Schema) -> impl Iterator<Item = Suggestion> {
    schema.definition().fields.iter().map(|field| named(Kind::Field, &field.name, field.ty))
}

fn stream(schema: Schema) -> Suggestion {
    let fields: Vec<_> = schema.fields.iter().map(|field| format!("{} {}", field.name, field.ty)).collect();
    let detail = format!("{}({})", schema.name, fields.join(", "));
    Suggestion::new(Kind::Stream, &schema.name, detail).written_as(dotted(&schema.name))
}

fn describe(declaration: &Declaration) -> Suggestion {
    match &declaration.object {
        Object::Variable { value, .. } => named(Kind::Variable, &declaration.name, value.ty),
        Object::Definition(definition) => {
            let parameters: Vec<_> = definition.parameters.iter().map(|name| &*name.text).collect();
            named(Kind::Function, &declaration.name, format!("{}({})", declaration.name, parameters.join(", ")))
        }
        other => named(Kind::Variable, &declaration.name, other.kind()),
    }
}
