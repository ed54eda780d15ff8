//! Tells data from the other things that a job opens.

use std::path::{Path, PathBuf};

use colline_graph::Identity;
use globset::{Glob, GlobSet};

/// docs/python.md lists these.
const NOT_DATA: [&str; 8] = [
    "*.{py,pyc,pyi,pyd,pth,so,so.*,dll,dylib,egg,whl,jar,mo,ttf,otf,sh,sql,j2,jinja,jinja2,ipynb}",
    "*.{toml,ini,cfg,conf,yaml,yml,env,properties,pem,crt,key,p8,lock,pid,log,log.[0-9]*,cache,crc}",
    "**/{config,settings,credentials,secrets}.json",
    "**/{_SUCCESS,.*}",
    "**/{__pycache__,site-packages,dist-packages,node_modules,cache,Caches}/**",
    "**/*.{dist-info,egg-info}/**",
    "/{proc,sys,dev,etc,lib,lib64,bin,run/secrets,var/run,System}/**",
    "/usr/{lib,lib64,bin,share,include,local/lib,local/bin,local/share}/**",
];

pub(crate) struct Filter {
    not_data: GlobSet,
    include: GlobSet,
    exclude: GlobSet,
    /// The job's folder, and then the user's. The folders above these say nothing of a file inside.
    tops: Vec<PathBuf>,
    /// Python's own, and the tracker's.
    pub libraries: Vec<PathBuf>,
}

pub(crate) fn globs<T: AsRef<str>>(texts: &[T]) -> Result<GlobSet, String> {
    let all: Result<Vec<Glob>, _> =
        texts.iter().map(|text| Glob::new(text.as_ref().trim_start_matches("./"))).collect();
    all.and_then(GlobSet::new).map_err(|error| error.to_string())
}

impl Filter {
    pub(crate) fn new(include: &[String], exclude: &[String]) -> Result<Self, String> {
        let tops = [std::env::current_dir().ok(), std::env::home_dir()]
            .into_iter()
            .flatten()
            .filter(|top| top.parent().is_some());
        Ok(Self {
            not_data: globs(&NOT_DATA)?,
            include: globs(include)?,
            exclude: globs(exclude)?,
            tops: tops.collect(),
            libraries: Vec::new(),
        })
    }

    pub(crate) fn keeps(&self, dataset: &Identity) -> bool {
        let (path, is_file) = (Path::new(dataset.name.as_str()), dataset.namespace == "file");
        let within = self.tops.iter().find_map(|top| path.strip_prefix(top).ok()).filter(|_| is_file);
        let address = PathBuf::from(format!("{}/{}", dataset.namespace, dataset.name.trim_start_matches('/')));
        let names = [Some(path), within, path.file_name().map(Path::new), Some(&address)];
        let fits = |globs: &GlobSet| names.into_iter().flatten().any(|name| globs.is_match(name));
        let is_hidden = within.is_some_and(|own| own.iter().any(|part| part.as_encoded_bytes().starts_with(b".")));
        // `**/.*` would match below a hidden folder too, as the temporary folder may be.
        let shown: PathBuf = within
            .unwrap_or(path)
            .iter()
            .filter(|part| !part.as_encoded_bytes().starts_with(b".") || Some(*part) == path.file_name())
            .collect();
        let is_other = is_hidden
            || self.not_data.is_match(shown)
            || self.libraries.iter().any(|library| path.starts_with(library));
        !fits(&self.exclude) && (!is_file || !is_other || fits(&self.include))
    }
}
