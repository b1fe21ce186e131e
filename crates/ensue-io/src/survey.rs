//! What a look at an input's values tells of each column: what it holds, and how it spells numbers and dates.

use ensue_model::Type;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::date::{self, DayOrder, Written};
use crate::json::Members;
use crate::names::fold;
use crate::number::{self, Notation, Spelling};
use crate::token::{Style, Token, is_blank, parse_json};
use crate::{DecimalMark, Delimiter, MAX_COLUMNS, Options, Problem};

/// The most event types that are told apart in one input.
pub(crate) const MAX_TYPES: usize = 1024;
/// An object with more distinct keys than this is a map, not a record.
const MAX_NESTED_KEYS: usize = 256;

#[derive(Default)]
pub(crate) struct Survey {
    /// By the name of the event type.
    pub types: IndexMap<String, Columns, RandomState>,
    /// Their places, whatever the letter case and spaces.
    by_fold: foldhash::HashMap<String, usize>,
    pub has_more_types: bool,
    has_semicolons: bool,
    /// It has a table whose cells can hold a comma with no quotes.
    has_bare_commas: bool,
    /// What the columns of numbers and dates show together, as of the last [`conclude`](Self::conclude).
    pooled: Habits,
    /// Some column of numbers has a decimal comma, though it may not be read as numbers.
    has_decimal_commas: bool,
}

/// How some values are spelt.
#[derive(Clone, Copy, Default)]
struct Habits {
    marks: Proof<DecimalMark>,
    orders: Proof<DayOrder>,
    /// As in `1.234,5`.
    groups_by_points: bool,
    /// As in `14.03.2024`.
    has_dates_with_points: bool,
}

#[derive(Default)]
pub(crate) struct Columns {
    pub by_name: IndexMap<String, Evidence, RandomState>,
    pub has_more: bool,
}

/// A value and its line.
pub(crate) type Sample = (String, u64);

/// How many values of each kind a column holds.
#[derive(Default)]
pub(crate) struct Evidence {
    /// The type that a file with types of its own gives it.
    pub stated: Option<Type>,
    pub has_stated_dates: bool,
    /// Why such a file's column is of no use.
    pub unreadable: Option<Problem>,
    pub flags: u64,
    pub integers: u64,
    pub fractions: u64,
    pub dates: u64,
    /// Of the integers and identifiers, those that may be dates in the time format.
    dates_in_digits: u64,
    /// Digits that must stay text.
    pub identifiers: u64,
    pub texts: u64,
    pub first_text: Option<Sample>,
    /// Of the identifiers and texts, those that a person would take for amounts: `"1.50"` and `$5`.
    amounts: u64,
    first_amount: Option<Sample>,
    pub members: Option<Columns>,
    pub items: Option<Box<Evidence>>,
    /// Plainly spelt.
    pub first_number: Option<Sample>,
    habits: Habits,
    /// The first `1.234`, `1,234` and `01/02/2024`.
    point_in_doubt: Option<Sample>,
    comma_in_doubt: Option<Sample>,
    date_in_doubt: Option<Sample>,
}

/// Which of two conventions the values have proved.
#[derive(Clone, Copy, Default, PartialEq)]
enum Proof<T> {
    #[default]
    Neither,
    One(T),
    Both,
}

impl<T: Copy + PartialEq> Proof<T> {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (proof, Self::Neither) | (Self::Neither, proof) => proof,
            _ if self == other => self,
            _ => Self::Both,
        }
    }

    fn add(&mut self, proved: Option<T>) {
        *self = self.and(proved.map_or(Self::Neither, Self::One));
    }

    /// What a column proves itself, or failing that what its neighbours do.
    fn settle(self, neighbours: Self) -> Option<T> {
        let proof = if self == Self::Neither { neighbours } else { self };
        if let Self::One(convention) = proof { Some(convention) } else { None }
    }
}

impl Survey {
    pub fn columns(&mut self, type_name: &str) -> Option<&mut Columns> {
        let at = self.types.get_index_of(type_name).or_else(|| self.by_fold.get(&fold(type_name)).copied());
        let at = at.or_else(|| {
            let has_room = self.types.len() < MAX_TYPES;
            self.has_more_types |= !has_room;
            let at = has_room.then(|| self.types.insert_full(type_name.trim().to_owned(), Columns::default()).0)?;
            self.by_fold.insert(fold(type_name), at);
            Some(at)
        })?;
        Some(&mut self.types[at])
    }

    pub fn note_delimiter(&mut self, delimiter: Delimiter) {
        self.has_semicolons |= delimiter == Delimiter::Byte(b';');
        self.has_bare_commas |= delimiter != Delimiter::COMMA;
    }

    /// Pools the evidence, after records have been noted and before a style is asked for. Only a column that `is_read` as
    /// numbers or dates speaks for the others.
    pub fn conclude(&mut self, is_read: impl Fn(&str, &Evidence) -> bool) {
        let all = self.types.values().flat_map(|columns| &columns.by_name).filter(|(_, column)| column.texts == 0);
        self.has_decimal_commas = all.clone().any(|(_, column)| column.habits.marks == Proof::One(DecimalMark::Comma));
        self.pooled = habits(all.filter(|(name, column)| is_read(name, column)).map(|(_, column)| column));
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Evidence> {
        self.types.values().filter_map(move |columns| columns.by_name.get(name))
    }

    pub fn has_dates(&self, name: &str) -> bool {
        self.named(name).any(|column| column.dates > 0)
    }

    /// How the columns of that name spell their values.
    pub fn style(&self, name: &str, options: &Options) -> Style {
        let (own, pooled) =
            if options.keeps_records_apart { Default::default() } else { (habits(self.named(name)), self.pooled) };
        let is_continental = self.has_semicolons || (self.has_bare_commas && pooled.has_dates_with_points);
        let notation = match (options.decimal_mark, own.marks.settle(pooled.marks)) {
            (Some(given), _) => Notation::Known(given),
            // One `2,5` may be a slip, and must not make thousands of every `1.125`.
            (_, Some(DecimalMark::Comma)) if !(is_continental || own.groups_by_points || pooled.groups_by_points) => {
                Notation::PresumedComma
            }
            (_, Some(proved)) => Notation::Known(proved),
            _ if is_continental || (self.has_bare_commas && self.has_decimal_commas) => Notation::Unknown,
            _ => Notation::PresumedPoint,
        };
        Style { notation, day_order: own.orders.settle(pooled.orders) }
    }
}

fn habits<'a>(columns: impl Iterator<Item = &'a Evidence>) -> Habits {
    columns.fold(Habits::default(), |all, Evidence { habits, .. }| Habits {
        marks: all.marks.and(habits.marks),
        orders: all.orders.and(habits.orders),
        groups_by_points: all.groups_by_points | habits.groups_by_points,
        has_dates_with_points: all.has_dates_with_points | habits.has_dates_with_points,
    })
}

impl Columns {
    /// Records mostly have their columns in the same order, so `position` is tried before the name is hashed.
    #[inline]
    pub fn column(&mut self, position: usize, name: &str) -> Option<&mut Evidence> {
        self.column_within(position, name, MAX_COLUMNS)
    }

    fn column_within(&mut self, position: usize, name: &str, limit: usize) -> Option<&mut Evidence> {
        let is_in_place = self.by_name.get_index(position).is_some_and(|(known, _)| known == name);
        let at = is_in_place.then_some(position).or_else(|| self.by_name.get_index_of(name)).or_else(|| {
            let has_room = self.by_name.len() < limit;
            self.has_more |= !has_room;
            has_room.then(|| self.by_name.insert_full(name.to_owned(), Evidence::default()).0)
        })?;
        Some(&mut self.by_name[at])
    }
}

impl Evidence {
    #[cfg(feature = "arrow")]
    pub fn state(&mut self, ty: Type) {
        self.stated = Some(self.stated.map_or(ty, |earlier| crate::infer::holding_both(earlier, ty)));
    }

    pub fn note(&mut self, token: &Token, line: u64, options: &Options) {
        let text = token.text().trim();
        let sample = || (text.to_owned(), line);
        let is_string = matches!(token, Token::Text(_));
        match token {
            Token::Null => {}
            Token::Nested(json) => self.note_nested(json, line, options),
            _ if is_blank(text) => {}
            _ if let Some(spelling) = Spelling::of(text) => {
                if self.first_number.is_none() {
                    self.first_number = spelling.plain(Notation::PresumedPoint).ok().map(|plain| (plain, line));
                }
                self.dates_in_digits += u64::from(options.spells_a_date(text));
                let is_identifier = spelling.is_identifier();
                match spelling.mark {
                    _ if matches!(token, Token::Number(_)) || (is_identifier && spelling.is_integer()) => {}
                    mark if !spelling.is_doubtful => {
                        self.habits.marks.add(mark);
                        self.habits.groups_by_points |= spelling.groups_by_points();
                    }
                    Some(DecimalMark::Point) => _ = self.point_in_doubt.get_or_insert_with(sample),
                    _ => _ = self.comma_in_doubt.get_or_insert_with(sample),
                }
                if is_string && !is_identifier && spelling.mark.is_some() {
                    self.note_amount(sample);
                }
                match (is_string || is_identifier, spelling.is_integer()) {
                    (true, _) => self.identifiers += 1,
                    (false, true) => self.integers += 1,
                    (false, false) => self.fractions += 1,
                }
            }
            _ if options.time_format.as_ref().is_some_and(|format| options.formatted_date(text, format).is_ok()) => {
                self.dates += 1;
            }
            _ if let Some(date) = Written::of(text) => {
                self.dates += 1;
                self.habits.orders.add(date.proven_order());
                self.habits.has_dates_with_points |= text.bytes().take(3).any(|byte| byte == b'.');
                if date.is_doubtful() {
                    self.date_in_doubt.get_or_insert_with(sample);
                }
            }
            Token::Cell(_) if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => {
                self.flags += 1
            }
            Token::Cell(_) if number::non_finite(text).is_some() => self.fractions += 1,
            _ => {
                self.texts += 1;
                self.first_text.get_or_insert_with(sample);
                let bare = text.trim_matches(['$', '€', '£', '¥', '%']);
                if bare.len() < text.len() && Spelling::of(bare.trim()).is_some() {
                    self.note_amount(sample);
                }
            }
        }
    }

    fn note_amount(&mut self, sample: impl FnOnce() -> Sample) {
        self.amounts += 1;
        self.first_amount.get_or_insert_with(sample);
    }

    /// The first, if most of its text is amounts.
    pub fn amount_as_text(&self) -> Option<&Sample> {
        self.first_amount.as_ref().filter(|_| 2 * self.amounts > self.identifiers + self.texts)
    }

    fn note_nested(&mut self, json: &str, line: u64, options: &Options) {
        let note = |evidence: Option<&mut Self>, raw| {
            if let (Some(evidence), Ok(token)) = (evidence, Token::of_json(raw)) {
                evidence.note(&token, line, options);
            }
        };
        if json.starts_with('{') {
            let columns = self.members.get_or_insert_default();
            for (position, (key, raw)) in parse_json::<Members>(json).unwrap_or_default().0.into_iter().enumerate() {
                note(columns.column_within(position, &key, MAX_NESTED_KEYS), raw);
            }
        } else {
            let items = self.items.get_or_insert_default();
            parse_json::<Vec<&RawValue>>(json).unwrap_or_default().into_iter().for_each(|raw| note(Some(items), raw));
        }
    }

    /// Whether the column holds numbers or dates but for a few words.
    pub fn has_strays(&self) -> bool {
        self.stated.is_none()
            && self.identifiers == 0
            && (1..self.integers + self.fractions + self.dates).contains(&self.texts)
    }

    /// Whether all that it holds is digits that the time format makes of dates.
    pub fn has_dates_in_digits(&self) -> bool {
        let all = self.integers + self.identifiers + self.fractions + self.flags + self.texts;
        all > 0 && self.dates_in_digits == all
    }

    /// A number that the style leaves with two meanings.
    pub fn number_in_doubt(&self, style: Style) -> Option<Problem> {
        let (text, line) = match style.notation {
            Notation::Known(_) => None,
            Notation::PresumedPoint => self.comma_in_doubt.as_ref(),
            Notation::PresumedComma => self.point_in_doubt.as_ref(),
            Notation::Unknown => self.comma_in_doubt.as_ref().or(self.point_in_doubt.as_ref()),
        }?;
        Some(Problem::new(number::doubt(text)).on_line(*line))
    }

    /// A date that the style leaves with two meanings.
    pub fn date_in_doubt(&self, style: Style) -> Option<Problem> {
        let (text, line) = self.date_in_doubt.as_ref().filter(|_| style.day_order.is_none())?;
        Some(Problem::new(date::doubt(text)).on_line(*line))
    }
}
