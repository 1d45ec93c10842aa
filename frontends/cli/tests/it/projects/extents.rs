//! On a disk that has reflinks, a seeded copy takes no room. It takes root to mount one.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Project;

/// An XFS image, mounted for as long as this lives.
struct Disk(PathBuf);

impl Disk {
    fn for_worktrees_of(project: &Project) -> Self {
        let dir = project.worktree_root();
        // The image is sparse. It is this large so as to stay above the disk floor.
        project.operator_runs(&format!(
            "mkfs.xfs -q -m reflink=1 -d file,name=../disk.img,size=32g
            mkdir {dir:?}
            mount -o loop ../disk.img {dir:?}"
        ));
        Self(dir)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        assert!(Command::new("umount").arg("--lazy").arg(&self.0).status().unwrap().success());
    }
}

/// Which blocks of the disk hold the file.
fn extents_of(project: &Project, file: &Path) -> Vec<String> {
    let listing = project.operator_runs(&format!("xfs_io -r -c fsync -c fiemap {file:?}"));
    listing.lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn a_seeded_copy_shares_its_blocks_with_the_prepared_base_until_it_is_written() {
    let project = Project::new("npm");
    let _disk = Disk::for_worktrees_of(&project);
    let worked = project.work(&["echo Changed >>README.md; echo Mine >node_modules/ms/readme.md"]);
    worked.assert_passed();

    let in_base = |file| extents_of(&project, &project.prepared_base().join(file));
    let in_worktree = |file| extents_of(&project, &worked.worktree().join(file));
    assert!(!in_base("node_modules/ms/index.js").is_empty());
    assert_eq!(in_worktree("node_modules/ms/index.js"), in_base("node_modules/ms/index.js"));
    assert_ne!(in_worktree("node_modules/ms/readme.md"), in_base("node_modules/ms/readme.md"));
}
