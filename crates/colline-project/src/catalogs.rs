use std::sync::Arc;

use colline_sql::{Catalog, CatalogError, CatalogTable};

/// The first catalog that has the table answers. A failure counts only if none of the others has it.
pub(crate) struct FirstOf(pub Vec<Arc<dyn Catalog>>);

impl Catalog for FirstOf {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let mut failure = None;
        for catalog in &self.0 {
            match catalog.table(name) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), Err)
    }
}
