//! A project's documents.

use coli_protocol::{Document, ProjectId};

use super::graphql::{
    CreateDocument, Documents, RewriteDocument, create_document, documents, rewrite_document,
};
use super::{LINEAR, LinearTracker};
use crate::http::timestamp;
use crate::tracker::remote::Pages;
use crate::tracker::text;
use crate::{ProviderError, Result};

impl LinearTracker {
    pub(super) async fn documents_of(&self, project: &ProjectId) -> Result<Vec<Document>> {
        let project = self.find_project(project.as_str()).await?.id;
        Ok(self.fetch_documents(&project).await?.into_iter().map(|(_, document)| document).collect())
    }

    /// With their ids, oldest first.
    async fn fetch_documents(&self, project: &str) -> Result<Vec<(String, Document)>> {
        let (mut all, mut pages) = (Vec::new(), Pages::new(LINEAR));
        while pages.more() {
            let variables = documents::Variables { project: project.into(), after: pages.after() };
            let page = self.api.read::<Documents>(variables).await?.project.documents;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            for node in page.nodes {
                let document = Document::builder()
                    .title(node.title)
                    .content(node.content.unwrap_or_default())
                    .updated_at(timestamp(LINEAR, &node.updated_at)?);
                all.push((node.id, document.build()));
            }
        }
        all.reverse();
        Ok(all)
    }

    pub(super) async fn put_document(&self, project: &ProjectId, title: &str, content: &str) -> Result<()> {
        let title = text::filled("A document's title", title)?.trim();
        let content = text::bounded("A document", content)?.to_owned();
        let project = self.find_project(project.as_str()).await?.id;
        let mut documents = self.fetch_documents(&project).await?.into_iter();
        match documents.find(|(_, document)| text::folded(&document.title) == text::folded(title)) {
            Some((_, document)) if document.content == content => Ok(()),
            // Linear would report success, and keep the old text.
            Some(_) if content.trim().is_empty() => Err(ProviderError::Refused(format!(
                "Linear's API cannot empty the document {title:?}. Clear it or delete it in Linear."
            ))),
            Some((id, _)) => {
                self.api.write::<RewriteDocument>(rewrite_document::Variables { id, content }).await
            }
            None => {
                let variables = create_document::Variables { project, title: title.into(), content };
                self.api.write::<CreateDocument>(variables).await
            }
        }
    }
}
