//! Commands on the todo list.

use async_trait::async_trait;
use coli_protocol::OperationId;
use coli_protocol::command::handler::TodoHandler;
use coli_protocol::command::{CancelRanking, GetTodo, RefreshTodo};
use coli_protocol::reply::Todo;

use super::{Gateway, Result};
use crate::kinds::todo;

#[async_trait]
impl TodoHandler for Gateway {
    async fn refresh_todo(&self, id: &OperationId, command: RefreshTodo) -> Result<Todo> {
        todo::refresh(&self.world, id, command.rank).await?;
        todo::latest(&self.world).await.map(Todo::new)
    }

    async fn get_todo(&self, _: &OperationId, _: GetTodo) -> Result<Todo> {
        todo::latest(&self.world).await.map(Todo::new)
    }

    async fn cancel_ranking(&self, id: &OperationId, _: CancelRanking) -> Result<Todo> {
        todo::stop_ranking(&self.world, id).await?;
        todo::latest(&self.world).await.map(Todo::new)
    }
}
