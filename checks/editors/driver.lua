-- Does in a real Neovim what each line of standard input asks, and prints the result as a line of JSON.
-- Neovim's own client sends the edits, and converts every position.
local commands = {}
vim.o.swapfile = false
vim.cmd("filetype on")
vim.lsp.config("colline", vim.tbl_extend("force", dofile(arg[1]), { cmd = { arg[2], "lsp" } }))
vim.lsp.enable("colline")

local function client()
  return vim.lsp.get_clients({ name = "colline" })[1]
end

local function open(file)
  vim.cmd("hide buffer " .. vim.fn.bufadd(file))
  assert(vim.wait(30000, function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0
  end, 5), "the server did not attach")
end

-- The row, from 0, and the byte at which a text first stands in the buffer.
local function find(text)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local start = line:find(text, 1, true)
    if start then
      return row - 1, start - 1
    end
  end
  error(text .. " is not in the buffer")
end

local function request(method, params)
  local response = assert(client():request_sync(method, params, 30000, vim.api.nvim_get_current_buf()))
  return response.err and { error = response.err.message } or response.result
end

function commands.edit(file, old, new)
  open(file)
  local row, byte = find(old)
  vim.api.nvim_buf_set_text(0, row, byte, row, byte + #old, { new })
  -- Neovim holds a change back for a while, unless something is asked in its buffer.
  request("workspace/symbol", { query = "nothing" })
end

function commands.ask(method, file, before, after, extra)
  open(file)
  vim.o.virtualedit = "onemore"
  local row, byte = find(before .. after)
  vim.api.nvim_win_set_cursor(0, { row + 1, byte + #before })
  return request(method, vim.tbl_extend("force", vim.lsp.util.make_position_params(0, client().offset_encoding), extra))
end

function commands.text_at(location)
  local item = vim.lsp.util.locations_to_items({ location }, client().offset_encoding)[1]
  return item.text:sub(item.col, item.end_col - 1)
end

function commands.faults(file)
  open(file)
  request("workspace/symbol", { query = "nothing" })
  return vim.tbl_map(function(fault)
    local text = vim.api.nvim_buf_get_text(0, fault.lnum, fault.col, fault.end_lnum, fault.end_col, {})
    return { fault.code, text[1] }
  end, vim.diagnostic.get(0))
end

function commands.apply(edit)
  vim.lsp.util.apply_workspace_edit(edit, client().offset_encoding)
  vim.cmd("silent wall")
end

function commands.run_lens(lens)
  client():exec_cmd(lens.command, { bufnr = 0 })
  vim.cmd.cclose()
  return #vim.fn.getqflist()
end

for line in io.lines() do
  local call = vim.json.decode(line)
  local result = commands[call[1]](unpack(call, 2))
  io.stdout:write(vim.json.encode(result == nil and vim.NIL or result), "\n")
  io.stdout:flush()
end
