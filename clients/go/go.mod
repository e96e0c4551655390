module github.com/OWNER/shell-use/clients/go

go 1.24
