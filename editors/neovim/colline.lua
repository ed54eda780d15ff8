-- For Neovim 0.11 or later. Copy this file to ~/.config/nvim/lsp/, and add `vim.lsp.enable("colline")` to init.lua.
return {
  cmd = { "colline", "lsp" },
  filetypes = { "sql", "yaml" },
  root_markers = { "colline.toml", "dbt_project.yml", ".git" },
  workspace_required = true,
  commands = {
    -- What the lens over a table runs.
    ["colline.showDependants"] = function(command, context)
      local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
      vim.fn.setqflist(vim.lsp.util.locations_to_items(command.arguments[3], encoding))
      vim.cmd.copen()
    end,
  },
}
