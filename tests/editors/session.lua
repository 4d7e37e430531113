-- Uses the open file as a person would, and prints what was seen as JSON.
local function wait_for(what, ready)
  assert(vim.wait(90000, ready, 50), 'no ' .. what)
end

local function screen()
  vim.cmd('redraw!')
  local rows = {}
  for row = 1, vim.o.lines do
    local cells = {}
    for column = 1, vim.o.columns do
      cells[column] = vim.fn.screenstring(row, column)
    end
    rows[row] = vim.trim(table.concat(cells))
  end
  return table.concat(rows, '\n')
end

local function hover(line)
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.cmd('normal K')
  wait_for('hover', function() return vim.b.lsp_floating_preview ~= nil end)
  local buffer = vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
end

local function merge()
  local message
  vim.lsp.handlers['window/showMessage'] = function(_, params) message = params.message end
  vim.ui.select = function(actions, _, choose)
    choose(vim.iter(actions):find(function(item) return item.action.title == 'Proflens: merge all runs' end))
  end
  vim.cmd('normal gra')
  wait_for('merge', function() return message ~= nil end)
  return message
end

local ok, seen = pcall(function()
  vim.o.lines, vim.o.columns = 100, 200
  wait_for('hints and lenses', function()
    local text = screen()
    return text:find('cold · %d') and text:find('×') and text:find('%d calls')
  end)
  return { screen = screen(), hover = hover(16), merge = merge() }
end)
io.stdout:write(ok and vim.json.encode(seen) or seen .. '\n' .. screen())
vim.cmd(ok and 'qall!' or 'cquit')
