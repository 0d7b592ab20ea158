//! Which columns of a Parquet file a job reads, and the schema and the footer keys of its product.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};
use serde_json::{Value, json};

use crate::corpus::examiner::Examiner;
use crate::corpus::formats::arrow::schema::{self as arrow_schema_changes, SEGMENT_FIELDS, element};
use crate::corpus::formats::columns::{Content, Leaf, Step};
use crate::corpus::operations::Product;
use crate::corpus::{Fault, Result};

/// Spark believes this key over the file's own schema.
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
/// Avro's readers do the same, and can do without it.
const AVRO_SCHEMAS: [&str; 2] = ["parquet.avro.schema", "avro.schema"];

/// A file's schema, and what a job does with it.
pub struct Table<'a> {
    /// The leaves that are read.
    pub leaves: Vec<Leaf<'a>>,
    /// For each of them, where it is in the file.
    pub places: Vec<LeafPlace>,
    /// For each column, whether readers give it as a dictionary, whose order may be part of its type.
    pub is_categorical: Vec<bool>,
    /// The schema of the product.
    pub new_schema: SchemaDescPtr,
    /// The footer keys of the product.
    pub new_keys: Option<Vec<KeyValue>>,
}

/// Where a leaf is in a file.
#[derive(Clone, Default)]
pub struct LeafPlace {
    /// The index of its column.
    pub column: usize,
    /// The index of each child on the way down from the root of the schema.
    nodes: Vec<usize>,
    /// How many of those lead to its last key.
    key_depth: usize,
    /// From its last key on: whether that value, and then each list's element, may be null.
    is_optional: Vec<bool>,
    /// Whether its last key is a map's `key` or `value`.
    is_in_entry: bool,
}

impl<'a> Table<'a> {
    /// Finds the leaves that the job reads.
    pub fn new(examiner: &mut Examiner<'a>, file: &FileMetaData) -> Result<Self> {
        let mut finder = Finder::default();
        finder.members(file.schema(), false, false);
        let hint = arrow_hint(file);
        let is_categorical = finder
            .found
            .iter()
            .map(|(steps, ..)| hint.as_ref().is_some_and(|hint| is_dictionary(hint, steps)))
            .collect();

        let (mut leaves, mut places, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (steps, content, place) in finder.found {
            if let Some(leaf) = Leaf::select(examiner, &steps, content, &mut seen)? {
                leaves.push(leaf);
                places.push(place);
            }
        }
        let (new_schema, new_keys) = (file.schema_descr_ptr(), file.key_value_metadata().cloned());
        let mut table = Self { leaves, places, is_categorical, new_schema, new_keys };
        if examiner.job.operation.product() == Product::Segmented {
            table.add_segments()?;
        }
        let text_type = |leaf: &Leaf| if leaf.content == Content::Binary { DataType::Binary } else { DataType::Utf8 };
        if let Some(hint) = hint {
            let changed = arrow_schema_changes::changed(examiner, &hint, &table.leaves, text_type)?;
            for key in
                table.new_keys.iter_mut().flatten().filter(|key| key.key == ARROW_SCHEMA_META_KEY && changed != hint)
            {
                key.value = Some(encode_arrow_schema(&changed));
            }
        }
        Ok(table)
    }

    fn add_segments(&mut self) -> Result<()> {
        let mut root = self.new_schema.root_schema_ptr();
        // From the last, so that an added field moves none that is still to come.
        for (leaf, place) in self.leaves.iter().zip(&self.places).rev() {
            if leaf.content == Content::Opaque || place.is_in_entry {
                return Err(Fault::data(format!("the segments of {} have no place in its type", leaf.path())));
            }
            root = with_segments(&root, &place.nodes[..place.key_depth], leaf, &place.is_optional)?;
            for key in self.new_keys.iter_mut().flatten().filter(|key| key.key == SPARK_SCHEMA) {
                key.value = key.value.as_deref().and_then(|schema| spark_with_segments(schema, leaf));
            }
        }
        let is_untrue =
            |key: &KeyValue| AVRO_SCHEMAS.contains(&&*key.key) || (key.key == SPARK_SCHEMA && key.value.is_none());
        self.new_keys.iter_mut().for_each(|keys| keys.retain(|key| !is_untrue(key)));
        self.new_schema = Arc::new(SchemaDescriptor::new(root));
        Ok(())
    }
}

/// Walks a schema by the format's rules for lists and maps, those for old writers included.
#[derive(Default)]
struct Finder {
    steps: Vec<Step>,
    place: LeafPlace,
    found: Vec<(Vec<Step>, Content, LeafPlace)>,
}

impl Finder {
    fn members(&mut self, group: &Type, is_opaque: bool, is_entry: bool) {
        let outer = self.place.clone();
        for (at, member) in group.get_fields().iter().enumerate() {
            let name = if is_entry { ["key", "value"][at.min(1)] } else { member.name() };
            self.steps.push(Step::Key(name.into(), at as u32));
            let nodes = [&outer.nodes[..], &[at]].concat();
            self.place = LeafPlace { key_depth: nodes.len(), nodes, is_in_entry: is_entry, ..LeafPlace::default() };
            self.field(member, is_opaque, is_entry && at == 0);
            self.steps.pop();
        }
    }

    /// A repeated field outside a list is a list itself.
    fn field(&mut self, field: &Type, is_opaque: bool, is_key: bool) {
        self.place.is_optional.push(field.is_optional());
        if field.get_basic_info().repetition() == Repetition::REPEATED {
            self.steps.push(Step::Element);
            self.place.is_optional.push(false);
            self.value(field, is_opaque, false);
            self.steps.pop();
        } else {
            self.value(field, is_opaque, is_key);
        }
    }

    fn value(&mut self, field: &Type, is_opaque: bool, is_key: bool) {
        let (logical, converted) = (field.get_basic_info().logical_type_ref(), field.get_basic_info().converted_type());
        if field.is_primitive() {
            let content = match (field.get_physical_type(), logical, converted) {
                (_, Some(LogicalType::Unknown), _) => Content::Null,
                (Physical::BYTE_ARRAY, _, ConvertedType::UTF8 | ConvertedType::ENUM) if is_key => Content::Keys,
                (Physical::BYTE_ARRAY, _, ConvertedType::UTF8 | ConvertedType::ENUM) => Content::Text,
                (Physical::BYTE_ARRAY, _, ConvertedType::JSON) => Content::Json,
                (Physical::BYTE_ARRAY, _, ConvertedType::BSON) => Content::Opaque,
                (Physical::BYTE_ARRAY, None, ConvertedType::NONE) => {
                    if is_opaque {
                        Content::Opaque
                    } else {
                        Content::Binary
                    }
                }
                _ => Content::Other,
            };
            return self.found.push((
                self.steps.clone(),
                content,
                LeafPlace { column: self.found.len(), ..self.place.clone() },
            ));
        }
        let is_map = matches!(converted, ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        match field.get_fields() {
            [repeated]
                if (is_map || converted == ConvertedType::LIST)
                    && repeated.get_basic_info().repetition() == Repetition::REPEATED =>
            {
                self.steps.push(Step::Element);
                self.place.nodes.push(0);
                let is_element =
                    ["array".into(), format!("{}_tuple", field.name())].contains(&repeated.name().to_owned());
                match if repeated.is_group() { repeated.get_fields() } else { &[] } {
                    [_, ..] if is_map => self.members(repeated, is_opaque, true),
                    [element] if !is_element && element.get_basic_info().repetition() != Repetition::REPEATED => {
                        self.place.nodes.push(0);
                        self.field(element, is_opaque, false);
                    }
                    _ => {
                        self.place.is_optional.push(false);
                        self.value(repeated, is_opaque, false);
                    }
                }
                self.steps.pop();
            }
            _ => self.members(field, is_opaque || matches!(logical, Some(LogicalType::Variant(_))), false),
        }
    }
}

/// The Arrow schema that the writer left in the footer.
fn arrow_hint(file: &FileMetaData) -> Option<Schema> {
    let encoded = file.key_value_metadata()?.iter().find(|key| key.key == ARROW_SCHEMA_META_KEY)?.value.as_ref()?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(encoded).ok()?).ok()
}

fn is_dictionary(hint: &Schema, steps: &[Step]) -> bool {
    let root = Field::new_struct("", hint.fields().clone(), false);
    let leaf = steps.iter().try_fold(&root, |field, step| match (step, field.data_type()) {
        (Step::Key(_, place), DataType::Struct(members)) => members.get(*place as usize).map(|member| &**member),
        (_, kind) => element(kind).map(|item| &**item),
    });
    leaf.is_some_and(|leaf| matches!(leaf.data_type(), DataType::Dictionary(..)))
}

/// `group` with the leaf's segments beside the field that `nodes` lead to.
///
/// They sit in as many lists as the leaf, null at the same levels, so that its levels can serve them too.
fn with_segments(group: &Type, nodes: &[usize], leaf: &Leaf, is_optional: &[bool]) -> Result<TypePtr> {
    let mut fields = group.get_fields().to_vec();
    if let [last] = *nodes {
        let name = leaf.check_name(fields.iter().map(|field| field.name()))?;
        let types = [Physical::BYTE_ARRAY, Physical::BOOLEAN, Physical::INT64, Physical::INT64, Physical::INT64];
        let mut members = Vec::new();
        for (name, kind) in SEGMENT_FIELDS.into_iter().zip(types) {
            let logical =
                (kind == Physical::BYTE_ARRAY && leaf.content != Content::Binary).then_some(LogicalType::String);
            members.push(Arc::new(Type::primitive_type_builder(name, kind).with_logical_type(logical).build()?));
        }
        let mut item =
            Type::group_type_builder("element").with_repetition(Repetition::OPTIONAL).with_fields(members).build()?;
        for (depth, &is_optional) in is_optional.iter().enumerate().rev() {
            let list = Type::group_type_builder("list")
                .with_repetition(Repetition::REPEATED)
                .with_fields(vec![Arc::new(item)]);
            item = Type::group_type_builder(if depth == 0 { name } else { "element" })
                .with_repetition(if is_optional { Repetition::OPTIONAL } else { Repetition::REQUIRED })
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![Arc::new(list.build()?)])
                .build()?;
        }
        fields.insert(last + 1, Arc::new(item));
    } else {
        fields[nodes[0]] = with_segments(&fields[nodes[0]], &nodes[1..], leaf, is_optional)?;
    }
    Ok(Arc::new(Type::GroupType { basic_info: group.get_basic_info().clone(), fields }))
}

/// `None` if Spark's schema cannot be followed, in which case Spark is better off without it.
fn spark_with_segments(schema: &str, leaf: &Leaf) -> Option<String> {
    let field = |name: &str, kind: Value| json!({"name": name, "type": kind, "nullable": true, "metadata": {}});
    let text = if leaf.content == Content::Binary { "binary" } else { "string" };
    let members = SEGMENT_FIELDS
        .into_iter()
        .zip([text, "boolean", "long", "long", "long"])
        .map(|(name, kind)| field(name, kind.into()));
    let segment = json!({"type": "struct", "fields": members.collect::<Vec<_>>()});
    let (above, below) = leaf.steps.split_at(leaf.last_key());
    let kind =
        below.iter().fold(segment, |item, _| json!({"type": "array", "elementType": item, "containsNull": true}));

    let mut root: Value = serde_json::from_str(schema).ok()?;
    let owner = above.iter().try_fold(&mut root, |kind, step| match step {
        Step::Key(_, place) => kind.get_mut("fields")?.get_mut(*place as usize)?.get_mut("type"),
        Step::Element => kind.get_mut("elementType"),
    })?;
    let (fields, Step::Key(_, place)) = (owner.get_mut("fields")?.as_array_mut()?, &below[0]) else { return None };
    fields.get(*place as usize)?;
    fields.insert(*place as usize + 1, field(leaf.segments_name?, kind));
    Some(root.to_string())
}
