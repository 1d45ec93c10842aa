mod histories;
mod validation;
