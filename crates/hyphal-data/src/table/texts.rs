//! Many short texts in one allocation, and a numbering of the distinct ones.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Texts, end to end.
#[derive(Debug, Clone, Default)]
pub(crate) struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|at| self.get(at))
    }

    pub(crate) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }
}

impl<T: AsRef<str>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut texts = Self::default();
        items.into_iter().for_each(|text| texts.push(text.as_ref()));
        texts
    }
}

/// Numbers texts in order of first appearance. Its callers keep them fewer than `u32::MAX`.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    texts: Texts,
    table: HashTable<Entry>,
    hasher: RandomState,
}

/// It says where its text is, which saves a look-up one miss of the cache.
#[derive(Debug, Clone, Copy)]
struct Entry {
    start: usize,
    length: u32,
    code: u32,
}

impl Entry {
    fn text(self, texts: &Texts) -> &[u8] {
        &texts.text.as_bytes()[self.start..][..self.length as usize]
    }
}

impl Interner {
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        let bytes = text.as_bytes();
        let entry = self.table.find(self.hasher.hash_one(bytes), |entry| entry.text(&self.texts) == bytes);
        entry.map(|entry| entry.code)
    }

    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| {
            let Self { texts, table, hasher } = self;
            let entry =
                Entry { start: texts.text.len(), length: text.len() as u32, code: texts.len() as u32 };
            texts.push(text);
            let hash = |entry: &Entry| hasher.hash_one(entry.text(texts));
            table.insert_unique(hash(&entry), entry, hash);
            entry.code
        })
    }

    pub(crate) fn texts(&self) -> &Texts {
        &self.texts
    }

    pub(crate) fn into_texts(self) -> Texts {
        self.texts
    }
}
